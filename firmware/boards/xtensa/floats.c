// The floating-point routines that GCC calls, which libgcc would hold: IEEE 754, rounding to nearest.
// Floats travel in integer registers, so here they are their bits.
#include <stdbool.h>
#include <stdint.h>

#define SIGN (0x80000000u)
#define INFINITE (0x7f800000u)
#define NOT_A_NUMBER (0x7fc00000u)
#define SIZE(x) ((x) & ~SIGN)

// A finite float is digits(x) * 2 ** exponent(x).
static uint32_t digits(uint32_t x) {
    return (x & 0x7fffff) | (x & INFINITE ? 0x800000 : 0);
}

static int exponent(uint32_t x) {
    return (x & INFINITE ? SIZE(x) >> 23 : 1) - 150;
}

// Leaves the lowest bit set if any was lost.
static uint64_t shift_right(uint64_t value, int count) {
    return count > 63 ? value != 0 : value >> count | (value >> count << count != value);
}

// The float nearest to value * 2 ** power.
static uint32_t nearest(uint32_t sign, uint64_t value, int power) {
    if (!value) {
        return sign;
    }
    int unused = __builtin_clzll(value), field = power - unused + 63 + 126;
    uint32_t guarded = shift_right(value << unused, 38 + (field < 0 ? -field : 0)); // two bits to round by
    uint32_t rounded = (guarded + 1 + (guarded >> 2 & 1)) >> 2;
    return sign | (field > 253 ? INFINITE : (field < 0 ? 0 : field << 23) + rounded);
}

int __unordsf2(uint32_t x, uint32_t y) {
    return SIZE(x) > INFINITE || SIZE(y) > INFINITE;
}

uint32_t __addsf3(uint32_t x, uint32_t y) {
    if (SIZE(x) < SIZE(y)) {
        return __addsf3(y, x);
    }
    if (SIZE(x) >= INFINITE) {
        return (x ^ y) == SIGN ? NOT_A_NUMBER : x;
    }
    uint64_t large = (uint64_t)digits(x) << 32;
    uint64_t small = shift_right((uint64_t)digits(y) << 32, exponent(x) - exponent(y));
    uint64_t sum = (x ^ y) & SIGN ? large - small : large + small;
    return nearest((sum ? x : x & y) & SIGN, sum, exponent(x) - 32);
}

uint32_t __subsf3(uint32_t x, uint32_t y) {
    return __addsf3(x, y ^ SIGN);
}

uint32_t __mulsf3(uint32_t x, uint32_t y) {
    if (SIZE(x) >= INFINITE || SIZE(y) >= INFINITE) {
        return __unordsf2(x, y) || !SIZE(x) || !SIZE(y) ? NOT_A_NUMBER : ((x ^ y) & SIGN) | INFINITE;
    }
    return nearest((x ^ y) & SIGN, (uint64_t)digits(x) * digits(y), exponent(x) + exponent(y));
}

uint32_t __divsf3(uint32_t x, uint32_t y) {
    uint32_t sign = (x ^ y) & SIGN;
    if (__unordsf2(x, y) || (SIZE(x) == SIZE(y) && (!SIZE(x) || SIZE(x) == INFINITE))) {
        return NOT_A_NUMBER;
    } else if (SIZE(x) == INFINITE || !SIZE(y)) {
        return sign | INFINITE;
    } else if (SIZE(y) == INFINITE || !SIZE(x)) {
        return sign;
    }
    // Long division, a byte at a time, until there are bits enough to round by.
    uint64_t quotient = 0;
    uint32_t left = digits(x);
    int power = exponent(x) - exponent(y);
    for (; quotient < 1 << 26; power -= 8) {
        quotient = (quotient << 8) + (left << 8) / digits(y);
        left = (left << 8) % digits(y);
    }
    return nearest(sign, quotient | (left != 0), power);
}

static int compare(uint32_t x, uint32_t y, int if_unordered) {
    int32_t first = x & SIGN ? -SIZE(x) : x, second = y & SIGN ? -SIZE(y) : y;
    return __unordsf2(x, y) ? if_unordered : (first > second) - (first < second);
}

int __lesf2(uint32_t x, uint32_t y) {
    return compare(x, y, 1);
}

int __gesf2(uint32_t x, uint32_t y) {
    return compare(x, y, -1);
}

int __eqsf2(uint32_t, uint32_t) __attribute__((alias("__lesf2")));
int __nesf2(uint32_t, uint32_t) __attribute__((alias("__lesf2")));
int __ltsf2(uint32_t, uint32_t) __attribute__((alias("__lesf2")));
int __gtsf2(uint32_t, uint32_t) __attribute__((alias("__gesf2")));

uint32_t __floatunsisf(uint32_t value) {
    return nearest(0, value, 0);
}

uint32_t __floatsisf(int32_t value) {
    return nearest(value & SIGN, value < 0 ? -(uint32_t)value : (uint32_t)value, 0);
}

uint32_t __fixunssfsi(uint32_t x) {
    int power = exponent(x);
    return power > 8 ? UINT32_MAX : power >= 0 ? digits(x) << power : power > -24 ? digits(x) >> -power : 0;
}

int32_t __fixsfsi(uint32_t x) {
    uint32_t size = __fixunssfsi(x);
    return x & SIGN ? -(size < SIGN ? size : SIGN) : size < SIGN ? size : INT32_MAX;
}

// Doubles are only stored and loaded, by `struct` and `array`.
static uint64_t exact_double(uint32_t sign, uint32_t value, int power) {
    int unused = value ? __builtin_clzll(value) - 11 : 0;
    uint64_t field = value ? power - unused + 52 + 1022 : 0;
    return ((uint64_t)sign << 32) + (field << 52) + ((uint64_t)value << unused);
}

uint64_t __extendsfdf2(uint32_t x) {
    uint64_t special = (uint64_t)(x & SIGN) << 32 | 0x7ffull << 52 | (uint64_t)(x & 0x7fffff) << 29;
    return SIZE(x) >= INFINITE ? special : exact_double(x & SIGN, digits(x), exponent(x));
}

uint64_t __floatsidf(int32_t value) {
    return exact_double(value & SIGN, value < 0 ? -(uint32_t)value : (uint32_t)value, 0);
}

uint32_t __truncdfsf2(uint64_t x) {
    uint64_t fraction = x & ((1ull << 52) - 1);
    int field = x >> 52 & 0x7ff;
    bool is_nan = field == 0x7ff && fraction;
    return is_nan ? NOT_A_NUMBER : nearest(x >> 32 & SIGN, fraction | 1ull << 52, field - 1075);
}
