#include <vector>
using namespace std;

vector<int> divisors(int n) {
