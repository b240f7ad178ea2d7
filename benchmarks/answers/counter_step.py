with open("count.txt", "r+") as file:
    count = int(file.read()) + 1
    file.seek(0)
    file.write(str(count))
print(count)
