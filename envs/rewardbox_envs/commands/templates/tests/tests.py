from solution import median


def test_odd():
    assert median([9, 1, 2]) == 2


def test_even():
    assert median([4, 1, 3, 2]) == 2.5


def test_the_list_is_left_alone():
    numbers = [2, 9, 1]
    assert median(numbers) == 2
    assert numbers == [2, 9, 1]
