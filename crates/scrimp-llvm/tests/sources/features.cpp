// Classes, templates and exceptions, with no headers.
namespace shapes {
struct Shape {
    virtual ~Shape() {}
    virtual int area() const = 0;
    static int count;
};
struct Named {
    virtual const char *name() const { return "shape"; }
};
template <typename T, int Sides = 4> struct Regular final : Shape, virtual Named {
    T side;
    explicit Regular(T side) : side(side) { count++; }
    int area() const override { return side * side * Sides; }
};
enum class Unit : unsigned char { Metre, Foot = 200 };
} // namespace shapes

using namespace shapes;
int Shape::count;
struct Guard { Guard(); ~Guard(); } global;
void risky(Unit);

template <typename... Parts> static int total(Parts &&...parts) { return (parts.area() + ...); }

int measure(int (Shape::*method)() const, Shape &other) {
    static Regular<short> kept(2);
    Guard guard;
    try {
        risky(Unit::Foot);
        if (dynamic_cast<Named *>(&other)) throw 3;
    } catch (int code) {
        return [&] { return code + (kept.*method)(); }();
    } catch (...) {
        throw;
    }
    return total(kept, Regular<long, 6>(3));
}
