import "testing"

var cases = []struct {
	n    int
	want []int
}{
	{7, []int{1, 7}},
	{13, []int{1, 13}},
	{9, []int{1, 3, 9}},
	{10, []int{1, 2, 5, 10}},
	{12, []int{1, 2, 3, 4, 6, 12}},
	{16, []int{1, 2, 4, 8, 16}},
}

func same(got, want []int) bool {
	if len(got) != len(want) {
		return false
	}
	for i := 0; i < len(want); i++ {
		if got[i] != want[i] {
			return false
		}
	}
	return true
}

func TestDivisors(t *testing.T) {
	for _, c := range cases {
		if !same(Divisors(c.n), c.want) {
			t.Errorf("wrong for %d", c.n)
		}
	}
}
