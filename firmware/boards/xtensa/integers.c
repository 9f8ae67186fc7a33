// The integer routines that GCC calls, which libgcc would hold.
#include <stdint.h>

#define JOIN(high, low) ((union { uint32_t words[2]; uint64_t value; }) { { low, high } }).value
#define HIGH(value) ((uint32_t)((value) >> 32))

uint64_t __umulsidi3(uint32_t x, uint32_t y) {
    uint32_t low = (x & 0xffff) * (y & 0xffff);
    uint32_t middle = (x >> 16) * (y & 0xffff) + (low >> 16);
    uint32_t other = (x & 0xffff) * (y >> 16) + (middle & 0xffff);
    return JOIN((x >> 16) * (y >> 16) + (middle >> 16) + (other >> 16), x * y);
}

uint64_t __muldi3(uint64_t x, uint64_t y) {
    return __umulsidi3(x, y) + JOIN(HIGH(x) * (uint32_t)y + (uint32_t)x * HIGH(y), 0);
}

// At -O2 the shifts are inlined; files built for size call these.
uint64_t __ashldi3(uint64_t value, int count) {
    return value << count;
}

uint64_t __lshrdi3(uint64_t value, int count) {
    return value >> count;
}

int64_t __ashrdi3(int64_t value, int count) {
    return value >> count;
}

uint64_t __udivdi3(uint64_t dividend, uint64_t divisor) {
    uint64_t quotient = 0;
    for (int bit = dividend ? 63 - __builtin_clzll(dividend) : 0; bit >= 0; bit--) {
        if (dividend >> bit >= divisor) {
            dividend -= divisor << bit;
            quotient |= 1ull << bit;
        }
    }
    return quotient;
}

uint64_t __umoddi3(uint64_t dividend, uint64_t divisor) {
    return dividend - __udivdi3(dividend, divisor) * divisor;
}

int __popcountsi2(uint32_t value) {
    int count = 0;
    for (; value; value >>= 1) {
        count += value & 1;
    }
    return count;
}

// The volatile keeps GCC from seeing a byte swap here, and calling this function for it.
uint32_t __bswapsi2(uint32_t value) {
    volatile uint32_t halves = value << 16 | value >> 16;
    return (halves & 0xff00ff) << 8 | (halves >> 8 & 0xff00ff);
}

uint64_t __bswapdi2(uint64_t value) {
    return JOIN(__bswapsi2(value), __bswapsi2(HIGH(value)));
}
