// The smallest functions have one best form.
// listed
int sum(int left, int right) { return left + right; }
int is_zero(int value) { return !value; }
int field(const int *fields) { return fields[3]; }
int other(int value);
int forward(int value) { return other(value + 1); }
