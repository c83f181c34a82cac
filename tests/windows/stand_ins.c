// What Windows 10 has and Wine 8 lacks. It is built as bcryptprimitives.dll, and only tests use it.

#include <winsock2.h>
#include <ws2tcpip.h>

#include <ntsecapi.h>

// It asks for the congestion bits of each datagram. MinGW's headers are older than it.
enum { RECEIVE_ECN = 50 };

// Rust's standard library takes its random numbers from this.
__declspec(dllexport) BOOL WINAPI ProcessPrng(PBYTE bytes, SIZE_T count) {
    return RtlGenRandom(bytes, (ULONG)count);
}

// Windows says that an IPv4 socket is "IPv6 only", where Wine fails.
static int WINAPI get_option(SOCKET socket, int level, int name, char *value, int *length) {
    int status = getsockopt(socket, level, name, value, length);
    if (status != 0 && level == IPPROTO_IPV6 && name == IPV6_V6ONLY) {
        *value = 1;
        return 0;
    }
    return status;
}

// QUIC works without congestion bits, which Wine cannot give.
static int WINAPI set_option(SOCKET socket, int level, int name, const char *value, int length) {
    if ((level == IPPROTO_IP || level == IPPROTO_IPV6) && name == RECEIVE_ECN) {
        return 0;
    }
    return setsockopt(socket, level, name, value, length);
}

// Has a module call one of our functions in place of one that it imports from Winsock.
static void replace_import(HMODULE module, const char *name, ULONG_PTR replacement) {
    ULONG_PTR original = (ULONG_PTR)GetProcAddress(GetModuleHandleA("ws2_32"), name);
    char *base = (char *)module;
    IMAGE_NT_HEADERS *headers = (void *)(base + ((IMAGE_DOS_HEADER *)base)->e_lfanew);
    IMAGE_DATA_DIRECTORY table = headers->OptionalHeader.DataDirectory[IMAGE_DIRECTORY_ENTRY_IAT];
    ULONG_PTR *imports = (void *)(base + table.VirtualAddress);
    DWORD old_protection;
    VirtualProtect(imports, table.Size, PAGE_READWRITE, &old_protection);
    for (size_t i = 0; i < table.Size / sizeof *imports; i++) {
        if (imports[i] == original) {
            imports[i] = replacement;
        }
    }
}

// All imports have been bound by the time that this runs.
BOOL WINAPI DllMain(HINSTANCE self, DWORD reason, void *reserved) {
    (void)self, (void)reserved;
    if (reason == DLL_PROCESS_ATTACH) {
        // The handle of NULL is the program's.
        HMODULE library = GetModuleHandleA("retick_c");
        HMODULE retick = library ? library : GetModuleHandleA(NULL);
        replace_import(retick, "getsockopt", (ULONG_PTR)get_option);
        replace_import(retick, "setsockopt", (ULONG_PTR)set_option);
    }
    return TRUE;
}
