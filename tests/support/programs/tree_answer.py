import heapq

size = int(input())
edges = [tuple(map(int, input().split())) for _ in range(size - 1)]
fixed = [tuple(map(int, input().split())) for _ in range(int(input()))]
label, queue = {}, sorted((number, vertex) for vertex, number in fixed)
while queue:
    number, vertex = heapq.heappop(queue)
    if vertex not in label:
        label[vertex] = number
        for a, b in edges:
            if vertex in (a, b):
                heapq.heappush(queue, (number + 1, a + b - vertex))
if all(label[v] == n for v, n in fixed) and all(abs(label[a] - label[b]) == 1 for a, b in edges):
    print("Yes", *(label[vertex] for vertex in sorted(label)), sep="\n")
else:
    print("No")
