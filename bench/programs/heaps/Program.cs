// heaps hold COUNT         keeps about COUNT objects alive until its input ends
// heaps generate COUNT OUT writes a .gcdump of COUNT objects with two references each
class Customer
{
    public string Name;
    public List<Order> Orders = new();
}

class Order
{
    public Customer Buyer;
    public Product Item;
    public Order Previous;
}

class Product
{
    public byte[] Code = new byte[12];
}

static class Program
{
    static readonly Dictionary<int, Customer> customers = new();

    static void Hold(int count)
    {
        const int ordersEach = 5, objectsEach = 4 + ordersEach;
        var random = new Random(1);
        var products = Enumerable.Range(0, count / 100).Select(_ => new Product()).ToArray();
        for (int made = 2 * products.Length; made < count; made += objectsEach)
        {
            var customer = customers[made] = new Customer { Name = $"customer {made}" };
            for (int i = 0; i < ordersEach; i++)
                customer.Orders.Add(new Order
                {
                    Buyer = customer,
                    Item = products[random.Next(products.Length)],
                    Previous = customer.Orders.LastOrDefault(),
                });
        }
        Console.WriteLine("ready");
        Console.In.ReadToEnd();
        GC.KeepAlive(products);
    }

    static void WriteText(BinaryWriter output, string text)
    {
        output.Write(text.Length);
        output.Write(text.ToCharArray());
    }

    static void BeginObject(BinaryWriter output, string type, int version, int oldestReader)
    {
        output.Write(new byte[] { 4, 4, 1 });
        output.Write(version);
        output.Write(oldestReader);
        WriteText(output, type);
        output.Write((byte)6);
    }

    static void WriteNumber(Stream output, int value)
    {
        int shift = 0;
        while (value >> shift is < -64 or > 63)
            shift += 7;
        for (; shift >= 0; shift -= 7)
            output.WriteByte((byte)(value >> shift & 0x7F | (shift > 0 ? 0x80 : 0)));
    }

    // Each object refers to the next one, so that all are alive, and to any one at random.
    static void Generate(int count, string path)
    {
        const int typeCount = 1000, objectSize = 32;
        using var output = new BinaryWriter(new BufferedStream(File.Create(path), 1 << 20));
        WriteText(output, "!FastSerialization.1");
        BeginObject(output, "GCHeapDump", 10, 8);
        BeginObject(output, "Graphs.MemoryGraph", 1, 0);
        output.Write((long)count * objectSize);
        output.Write(0);
        output.Write(typeCount);
        for (int i = 0; i < typeCount; i++)
        {
            WriteText(output, $"Generated.Type{i}");
            output.Write(objectSize);
            WriteText(output, "Generated.dll");
        }
        var random = new Random(1);
        var records = new MemoryStream();
        output.Write(count);
        for (int i = 0; i < count; i++)
        {
            output.Write((int)records.Length);
            WriteNumber(records, random.Next(typeCount) << 1);
            WriteNumber(records, 2);
            WriteNumber(records, (i + 1) % count - i);
            WriteNumber(records, random.Next(count) - i);
        }
        output.Write((int)records.Length);
        output.Write(records.GetBuffer(), 0, (int)records.Length);
        output.Write(count);
        for (int i = 0; i < count; i++)
            output.Write(0x7F0000000000 + (long)i * objectSize);
        output.Write(new byte[] { 6, 1 });
        output.Write(1f);
        output.Write(1f);
        output.Write(new byte[] { 1, 1 });
        output.Write(new byte[4 + 8 + 4 + 4 + 4 + 8 + 8 + 4]); // no log, time, process or sampling
        output.Write((byte)6);
    }

    static void Main(string[] arguments)
    {
        if (arguments[0] == "hold")
            Hold(int.Parse(arguments[1]));
        else
            Generate(int.Parse(arguments[1]), arguments[2]);
    }
}
