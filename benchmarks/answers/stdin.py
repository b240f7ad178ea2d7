count = int(input())
numbers = list(map(int, input().split()))[:count]
print(len(set(numbers)))
print(sum(numbers))
