/* Hides AVX-512, VNNI and AMX from one process, so that every library picks its AVX2 kernels.
 *
 * ONNX Runtime has no switch for that. Linux on x86-64 can make the CPUID instruction fault
 * (`cpuid_fault` in /proc/cpuinfo), and this library, loaded with LD_PRELOAD, emulates it.
 */
#define _GNU_SOURCE
#include <asm/prctl.h>
#include <cpuid.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#define CPUID_OPCODE 0xA20F
/* The bits of leaf 7 that report those instructions. */
#define HIDDEN_EBX 0xDC230000u
#define HIDDEN_ECX 0x00005842u
#define HIDDEN_EDX 0x03C0010Cu

static long set_cpuid_enabled(int is_enabled) { return syscall(SYS_arch_prctl, ARCH_SET_CPUID, is_enabled); }

static void emulate_cpuid(int signal_number, siginfo_t *info, void *context) {
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    if (*(unsigned short *)registers[REG_RIP] != CPUID_OPCODE) {
        signal(signal_number, SIG_DFL); /* A real fault: it recurs with the default action. */
        return;
    }
    unsigned leaf = registers[REG_RAX], subleaf = registers[REG_RCX], eax, ebx, ecx, edx;
    set_cpuid_enabled(1);
    __cpuid_count(leaf, subleaf, eax, ebx, ecx, edx);
    set_cpuid_enabled(0);
    if (leaf == 7 && subleaf == 0) {
        ebx &= ~HIDDEN_EBX;
        ecx &= ~HIDDEN_ECX;
        edx &= ~HIDDEN_EDX;
    } else if (leaf == 7) { /* AVX-VNNI, bfloat16 and later additions. */
        eax = ebx = ecx = edx = 0;
    }
    registers[REG_RAX] = eax;
    registers[REG_RBX] = ebx;
    registers[REG_RCX] = ecx;
    registers[REG_RDX] = edx;
    registers[REG_RIP] += 2;
}

__attribute__((constructor)) static void install_handler(void) {
    struct sigaction action = {.sa_sigaction = emulate_cpuid, .sa_flags = SA_SIGINFO};
    sigaction(SIGSEGV, &action, NULL);
    if (set_cpuid_enabled(0) != 0) {
        perror("This processor cannot hide its instructions");
        exit(1);
    }
}
