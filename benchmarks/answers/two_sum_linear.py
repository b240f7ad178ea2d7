def two_sum(nums, target):
    last = {value: index for index, value in enumerate(nums)}
    for index, value in enumerate(nums):
        if last.get(target - value, -1) > index:
            return [index, last[target - value]]
    return []
