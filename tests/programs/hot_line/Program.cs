using System.Runtime.CompilerServices;

// Spends nearly all of its time on the lines that are marked.
static class Program
{
    [MethodImpl(MethodImplOptions.NoInlining)]
    static long Mix(long seed, int rounds)
    {
        long value = seed * 31;
        value ^= value >> 7;
        for (int i = 0; i < rounds; i++) value = value * 6364136223846793005 % 1000003 + i; // hot
        value += seed;
        return value;
    }

    static int Main()
    {
        long total = 0;
        for (int round = 0; round < 60; round++)
        {
            total += Mix(total, 100); // light
            total += Mix(total, 2_000_000); // heavy
        }
        return total == 0 ? 1 : 0;
    }
}
