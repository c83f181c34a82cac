// Usage: send_event PROGRAM EVENT. Gives the process of that name a console event, such as 1 for
// Ctrl-Break. It does so as a console does, on a new thread of that process.

#include <windows.h>

#include <stdlib.h>
#include <string.h>
#include <tlhelp32.h>

static HANDLE open_process(const char *name) {
    HANDLE list = CreateToolhelp32Snapshot(TH32CS_SNAPPROCESS, 0);
    PROCESSENTRY32 entry = {.dwSize = sizeof entry};
    for (BOOL more = Process32First(list, &entry); more; more = Process32Next(list, &entry)) {
        if (strcmp(entry.szExeFile, name) == 0) {
            return OpenProcess(PROCESS_ALL_ACCESS, FALSE, entry.th32ProcessID);
        }
    }
    return NULL;
}

int main(int argc, char **argv) {
    HANDLE process = argc == 3 ? open_process(argv[1]) : NULL;
    if (!process) {
        return 1;
    }
    // The system's libraries have the same address in every process.
    ULONG_PTR routine = (ULONG_PTR)GetProcAddress(GetModuleHandleA("kernelbase"), "CtrlRoutine");
    void *event = (void *)(ULONG_PTR)atoi(argv[2]);
    return !CreateRemoteThread(process, NULL, 0, (LPTHREAD_START_ROUTINE)routine, event, 0, NULL);
}
