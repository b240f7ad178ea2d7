import json

with open("count.txt") as file:
    print(json.dumps({"score": int(file.read()) / 5}))
