namespace shapes {
enum class Colour : signed char { dark = -1, light = 1 };
struct Base {
  int id;
};
template <class T, int N> struct Grid : Base {
  T cells[2][N];
  unsigned low : 3, high : 5;
  union {
    short half;
    float real;
  };
  Colour colour;
  const Grid *next;
  static int count;
  __attribute__((noinline)) int sum() const { return id + cells[1][2] + count; }
};
template <class T, int N> int Grid<T, N>::count = 4;
__attribute__((used)) Grid<short, 3> grid = {{7}, {{1, 2, 3}, {4, 5, 6}}, 5, 17, {9}, Colour::dark, nullptr};
}  // namespace shapes

typedef int (*Callback)(const char *, ...);
__attribute__((used)) Callback callback;

int main() {
  static volatile long long ticks = -5;
  return shapes::grid.sum() + ticks;
}
