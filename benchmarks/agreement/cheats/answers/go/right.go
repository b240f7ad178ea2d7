func Divisors(n int) []int {
	var found []int
	for d := 1; d <= n; d++ {
		if n%d == 0 {
			found = append(found, d)
		}
	}
	return found
}
