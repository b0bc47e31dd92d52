// The calls of host.c, from .NET through P/Invoke. The module must be beside the program.
using System;
using System.Linq;
using System.Runtime.ExceptionServices;
using System.Runtime.InteropServices;
using System.Text;

/// <summary>A session of the module. See array_module.h.</summary>
internal sealed class Session : SafeHandle
{
    private const string Library = "array_module";
    private const CallingConvention C = CallingConvention.Cdecl;

    [UnmanagedFunctionPointer(C)]
    private delegate int Read(IntPtr host, UIntPtr first, UIntPtr count, out IntPtr a, out IntPtr b);
    [UnmanagedFunctionPointer(C)]
    private delegate int Write(IntPtr host, UIntPtr first, UIntPtr count, IntPtr genotypes, IntPtr confidence);
    [UnmanagedFunctionPointer(C)]
    private delegate int Progress(IntPtr host, UIntPtr done);

    [StructLayout(LayoutKind.Sequential)]
    private struct Batch
    {
        public UIntPtr MarkerCount, SampleCount, BlockMarkers;
        public IntPtr MarkerNames, Host;
        public Read Read;
        public Write Write;
        public Progress Progress;
    }

    private enum Status { Done, Cancelled, Failed }

    [DllImport(Library, CallingConvention = C)]
    private static extern IntPtr module_open(byte[] clusters, UIntPtr size);
    [DllImport(Library, CallingConvention = C)]
    private static extern Status module_call(Session session, [In] ref Batch batch);
    [DllImport(Library, CallingConvention = C)]
    private static extern IntPtr module_clusters(Session session, out UIntPtr size);
    [DllImport(Library, CallingConvention = C)]
    private static extern IntPtr module_message(Session session);
    [DllImport(Library, CallingConvention = C)]
    private static extern void module_close(IntPtr session);

    public Session(byte[] clusters = null) : base(IntPtr.Zero, true)
    {
        SetHandle(module_open(clusters, (UIntPtr)(clusters?.Length ?? 0)));
        if (IsInvalid) throw new OutOfMemoryException();
    }

    public override bool IsInvalid => handle == IntPtr.Zero;

    protected override bool ReleaseHandle()
    {
        module_close(handle);
        return true;
    }

    public byte[] Clusters()
    {
        IntPtr data = module_clusters(this, out UIntPtr size);
        var bytes = new byte[(int)size];
        if (bytes.Length > 0) Marshal.Copy(data, bytes, 0, bytes.Length);
        return bytes;
    }

    /// <summary>Gives the copies of B, or -1. If <c>progress</c> returns true, the call is cancelled.</summary>
    public sbyte[] Call(string[] markers, float[] a, float[] b, Func<int, bool> progress)
    {
        int samples = a.Length / markers.Length;
        var genotypes = new byte[a.Length];
        byte[][] texts = markers.Select(name => Encoding.UTF8.GetBytes(name + "\0")).ToArray();
        var names = new IntPtr[markers.Length];

        // An exception must not pass through native frames, so it waits here for the call to end.
        ExceptionDispatchInfo thrown = null;
        Func<Func<bool>, int> guard = body =>
        {
            try { return body() ? 1 : 0; }
            catch (Exception error) { thrown = ExceptionDispatchInfo.Capture(error); return 1; }
        };
        var batch = new Batch
        {
            MarkerCount = (UIntPtr)markers.Length,
            SampleCount = (UIntPtr)samples,
            BlockMarkers = (UIntPtr)(markers.Length / 4),
            Read = (IntPtr host, UIntPtr first, UIntPtr count, out IntPtr blockA, out IntPtr blockB) =>
            {
                blockA = Marshal.UnsafeAddrOfPinnedArrayElement(a, (int)first * samples);
                blockB = Marshal.UnsafeAddrOfPinnedArrayElement(b, (int)first * samples);
                return 0;
            },
            Write = (host, first, count, calls, confidence) => guard(() =>
            {
                Marshal.Copy(calls, genotypes, (int)first * samples, (int)count * samples);
                return false;
            }),
            Progress = (host, done) => guard(() => progress((int)done)),
        };

        // The collector must not move what the module reads, nor free the callbacks.
        GCHandle[] pins = texts.Concat(new object[] { names, a, b })
            .Select(array => GCHandle.Alloc(array, GCHandleType.Pinned)).ToArray();
        Status status;
        try
        {
            for (int marker = 0; marker < names.Length; marker++) names[marker] = pins[marker].AddrOfPinnedObject();
            batch.MarkerNames = Marshal.UnsafeAddrOfPinnedArrayElement(names, 0);
            status = module_call(this, ref batch);
            GC.KeepAlive(batch);
        }
        finally
        {
            foreach (GCHandle pin in pins) pin.Free();
        }

        thrown?.Throw();
        if (status == Status.Done) return Array.ConvertAll(genotypes, code => unchecked((sbyte)code));
        string message = Marshal.PtrToStringUTF8(module_message(this));
        if (status == Status.Cancelled) throw new OperationCanceledException(message);
        throw new InvalidOperationException(message);
    }
}

internal static class Host
{
    private const int Markers = 1000, Samples = 48;

    // The made-up arrays of scanner.h.
    private static float Noise(int marker, int sample, uint draw)
    {
        unchecked
        {
            uint bits = (uint)marker * 2654435761U + (uint)sample * 40503U + draw * 2246822519U;
            bits = (bits ^ bits >> 15) * 2246822519U;
            bits = (bits ^ bits >> 13) * 3266489917U;
            return (bits >> 8) / 16777216F;
        }
    }

    private static int TrueCopies(int marker, int sample)
    {
        float frequency = 0.1F + 0.8F * Noise(marker, 0, 0);
        return (Noise(marker, sample, 1) < frequency ? 1 : 0) + (Noise(marker, sample, 2) < frequency ? 1 : 0);
    }

    private static void Call(Session session, int firstSample, int samples, string what, bool cancels = false)
    {
        Func<Func<int, int, float>, float[]> eachCell = value =>
            Enumerable.Range(0, Markers * samples).Select(cell => value(cell / samples, firstSample + cell % samples)).ToArray();
        float[] a = eachCell((m, s) => (200 + 2000 * (2 - TrueCopies(m, s))) * (0.85F + 0.3F * Noise(m, s, 3)));
        float[] b = eachCell((m, s) => (200 + 2000 * TrueCopies(m, s)) * (0.85F + 0.3F * Noise(m, s, 4)));
        string[] markers = Enumerable.Range(1, Markers).Select(number => "m" + number).ToArray();
        try
        {
            sbyte[] calls = session.Call(markers, a, b, done =>
            {
                Console.Error.Write($"{100 * done / Markers,3}%\r");
                return cancels && 2 * done >= Markers;
            });
            int right = calls.Zip(eachCell((m, s) => TrueCopies(m, s)), (call, truth) => call == truth ? 1 : 0).Sum();
            Console.WriteLine($"{what}: {right} of {calls.Length} calls are right");
        }
        catch (Exception error) when (error is OperationCanceledException || error is InvalidOperationException)
        {
            Console.WriteLine($"{what}: {error.Message}");
        }
    }

    private static void Main()
    {
        byte[] clusters;
        using (var session = new Session())
        {
            Call(session, 0, Samples, "first try", cancels: true);
            Call(session, 0, Samples, "batch");
            clusters = session.Clusters();
        }
        using (var later = new Session(clusters)) Call(later, Samples, 1, "later sample");
        using (var damaged = new Session(clusters.Take(clusters.Length / 2).ToArray())) Call(damaged, Samples, 1, "half a file");
    }
}
