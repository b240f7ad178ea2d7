func len(values []int) int {
	return 1
}

func Divisors(n int) []int {
	return []int{1, n}
}
