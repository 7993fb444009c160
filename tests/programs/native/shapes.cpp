#include "shapes.hpp"

void operator delete(void *) noexcept {}
void operator delete(void *, decltype(sizeof 0)) noexcept {}

namespace geometry {

Shape::Shape(int side) : side(side) {}

Shape::~Shape()
{
    side = 0;
}

int Shape::area() const
{
    int result = 0;
    for (int i = 0; i < side; i++)
        result += side ^ i;
    return result;
}

Shape::operator int() const
{
    return area() + 1;
}

} // namespace geometry

extern "C" int plain_c(int value)
{
    if (value > 10)
        return value * 3;
    return value - 1;
}
