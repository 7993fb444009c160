#include "runtime/managed_waits.h"

#include "base/bytes.h"
#include "base/error.h"

/* A type, and the starts of its methods' names. A call into native code is often inlined, so the
 * callers of blocking calls are listed too. */
static const struct {
    const char *type, *methods;
} waits[] = {
    {"System.Threading.Thread.", "Sleep Join UninterruptibleSleep Yield"},
    {"System.Threading.Monitor.", "Wait ObjWait Enter ReliableEnter TryEnter"},
    {"System.Threading.WaitHandle.", "Wait SignalAndWait"},
    {"System.Threading.LowLevelLifoSemaphore.", "WaitNative WaitCore WaitForSignal"},
    {"System.Threading.LowLevelSpinWaiter.", "Wait"},
    {"System.Threading.SpinWait.", "SpinOnce"},
    {"System.Threading.LowLevelMonitor.", "Wait Acquire"},
    {"System.Threading.LowLevelFutex.", "Wait"},
    {"System.Threading.LowLevelThreadBlocker.", "Wait TimedWait"},
    {"System.Threading.SynchronizationContext.", "Wait"},
    {"System.Threading.PortableThreadPool+IOCompletionPoller.", "Poll"},
    {"System.GC.", "WaitFor _WaitFor Collect _Collect"},
    {"System.Net.Sockets.SocketAsyncEngine.", "EventLoop"},
    {"System.Net.Sockets.SocketPal.", "Poll Select Accept Connect Receive SysReceive"},
    {"System.IO.FileSystemWatcher+RunningInstance.", "TryReadEvent ProcessEvents"},
    {"System.IO.StdInReader.", "Read"},
    {"System.ConsolePal.", "Read"},
    {"System.ConsolePal+WindowsConsoleStream.", "Read"},
    {"System.Diagnostics.Tracing.EventPipeInternal.", "WaitForSessionSignal"},
    {"Interop+Sys.",
     "Read Receive Poll Wait Accept Connect LowLevelMonitor_Wait LowLevelMonitor_TimedWait "
     "LowLevelMonitor_Acquire LowLevelFutex_Wait GetHostEntryForName FSync FLock"},
    {"Interop+Kernel32.", "Wait Sleep GetQueuedCompletionStatus ReadFile ReadConsole "
                          "GetOverlappedResult ConnectNamedPipe"},
    {"Interop+Winsock.", "recv accept select WSAConnect WSARecv GetAddrInfo"},
    {"Interop+User32.", "GetMessage WaitMessage MsgWait"},
    {"MS.Win32.UnsafeNativeMethods.", "GetMessage IntGetMessage MsgWait"},
};

static bool starts_with_any(const char *name, const char *starts)
{
    while (*starts) {
        size_t size = strcspn(starts, " ");
        if (strncmp(name, starts, size) == 0)
            return true;
        starts += size + (starts[size] == ' ');
    }
    return false;
}

/* What follows the prefix, or NULL. */
static const char *after(const char *text, const char *prefix)
{
    for (; *prefix && *text == *prefix; prefix++)
        text++;
    return *prefix ? NULL : text;
}

static const char *without_module(const char *frame_name)
{
    const char *mark = strchr(frame_name, '!');
    return mark ? mark + 1 : frame_name;
}

bool is_managed_wait(const char *frame_name)
{
    const char *function = without_module(frame_name), *method;
    for (size_t i = 0; i < COUNT_OF(waits); i++) {
        /* Generated stubs are named after their method: <Read>g____PInvoke|1_0. */
        if ((method = after(function, waits[i].type)))
            return starts_with_any(method + (*method == '<'), waits[i].methods);
    }
    return false;
}

bool is_suspension_poll(const char *frame_name)
{
    const char *method = after(without_module(frame_name), "System.Threading.Thread.");
    return method && starts_with_any(method, "PollGC <PollGC>");
}
