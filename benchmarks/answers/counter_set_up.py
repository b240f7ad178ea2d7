with open("count.txt", "w") as file:
    file.write("0")
