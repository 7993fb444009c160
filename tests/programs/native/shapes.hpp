// Needs no library, so that it links for Windows on any machine.
namespace geometry {

template <typename T, int Count> struct Vector {
    T items[Count];

    T sum() const
    {
        T total = 0;
        for (int i = 0; i < Count; i++)
            total += items[i];
        return total;
    }
    Vector &operator+=(const Vector &other)
    {
        for (int i = 0; i < Count; i++)
            items[i] += other.items[i];
        return *this;
    }
};

struct Shape {
    explicit Shape(int side);
    virtual ~Shape();
    virtual int area() const;
    operator int() const;
    int side;
};

template <typename T> struct Box {
    T inner;
    __attribute__((noinline)) T &open() { return inner; }
};

} // namespace geometry

extern "C" int plain_c(int value);
