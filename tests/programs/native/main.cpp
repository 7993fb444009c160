#include "shapes.hpp"

#ifndef _WIN32
#define __stdcall
#define __fastcall
#endif

using namespace geometry;

volatile int input = 5;

namespace {
__attribute__((noinline)) int hidden(int value)
{
    return value * input + 7;
}
} // namespace

__attribute__((noinline)) static int file_local(int value)
{
    return hidden(value) ^ input;
}

extern "C" __attribute__((noinline)) int __stdcall by_stdcall(int a, int b)
{
    return a * b + input;
}

extern "C" __attribute__((noinline)) int __fastcall by_fastcall(int a, int b)
{
    return a - b * input;
}

// The call is its last instruction on Linux, so the return address is already past its end.
extern "C" [[noreturn]] __attribute__((noinline)) void spin()
{
    for (;;)
        input = 0;
}

extern "C" void never_returns()
{
    spin();
}

template <typename Function> __attribute__((noinline)) int apply(Function function)
{
    return function(input) + 2;
}

extern "C" int start()
{
    Vector<int, 3> vector = {{input, 2, 3}};
    vector += vector;
    Box<Box<const char *>> boxes = {{"text"}};
    Box<int (*)(int)> callback = {plain_c};
    Shape shape(input);
    int total = vector.sum() + shape + *boxes.open().open();
    total += apply([](int value) { return value * value; });
    total += callback.open()(total);
    return file_local(total) + by_stdcall(total, 2) + by_fastcall(total, 3);
}
