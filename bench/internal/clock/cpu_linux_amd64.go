package clock

import (
	"encoding/binary"
	"unsafe"

	"golang.org/x/sys/unix"
)

// This file has all that depends on the processor.

const (
	auditArch = unix.AUDIT_ARCH_X86_64
	// foreignCalls is the lowest number that is not a call of this ABI, but of x32.
	foreignCalls = 0x40000000
)

// registers are those of a thread that is stopped in a system call.
type registers struct{ unix.PtraceRegs }

func (r *registers) number() *uint64 { return &r.Orig_rax }
func (r *registers) result() *uint64 { return &r.Rax }

func (r *registers) arg(i int) *uint64 {
	return [...]*uint64{&r.Rdi, &r.Rsi, &r.Rdx, &r.R10, &r.R8, &r.R9}[i]
}

// words returns the registers as the kernel lays them out.
func (r *registers) words() *[unsafe.Sizeof(registers{}) / 8]uint64 {
	return (*[unsafe.Sizeof(registers{}) / 8]uint64)(unsafe.Pointer(r))
}

// site tells one call of a thread from another.
func (r *registers) site() [8]uint64 {
	return [...]uint64{r.Rip, r.Rsp, r.Rdi, r.Rsi, r.Rdx, r.R10, r.R8, r.R9}
}

// jump returns the instruction that, at one address, jumps to another.
func jump(from, to int) []byte {
	return binary.LittleEndian.AppendUint32([]byte{0xe9}, uint32(to-from-5))
}

// clockFunctions returns code that replaces the vDSO's functions, and where each of those starts in it.
// It must directly follow the [timeTable], which it reads.
func clockFunctions() (code []byte, starts map[string]int) {
	emit := func(instruction ...byte) { code = append(code, instruction...) }
	emitWithTable := func(offset int, instruction ...byte) { // the address counts from the instruction's end
		emit(instruction...)
		code = binary.LittleEndian.AppendUint32(code, uint32(offset-timeTableSize-len(code)-4))
	}
	starts = map[string]int{"__vdso_clock_gettime": 0}
	emit(0x83, 0xff, clockIDs-1, 0x77, 36) // if the clock has no row, go to the kernel
	emit(0x89, 0xf8, 0xc1, 0xe0, 0x04)     // rax = 16 * clock
	emitWithTable(0, 0x48, 0x8d, 0x15)     // rdx = the table
	emit(0x48, 0x8b, 0x0c, 0x02)           // rcx = the row's seconds
	emit(0x48, 0x85, 0xc9, 0x74, 15)       // if they are 0, go to the kernel
	emit(0x48, 0x89, 0x0e)                 // store them
	emit(0x48, 0x8b, 0x4c, 0x02, 0x08)     // rcx = its nanoseconds
	emit(0x48, 0x89, 0x4e, 0x08)           // store them
	emit(0x31, 0xc0, 0xc3)                 // return 0
	emit(0xb8, unix.SYS_CLOCK_GETTIME, 0, 0, 0, 0x0f, 0x05, 0xc3)

	starts["__vdso_gettimeofday"] = len(code)
	emit(0x48, 0x85, 0xff, 0x74, 10)             // unless the time is wanted, skip two
	emitWithTable(16*clockIDs, 0x0f, 0x10, 0x05) // xmm0 = the timeval
	emit(0x0f, 0x11, 0x07)                       // store it
	emit(0x48, 0x85, 0xf6, 0x74, 7)              // unless the zone is wanted, skip one
	emit(0x48, 0xc7, 0x06, 0, 0, 0, 0)           // store UTC
	emit(0x31, 0xc0, 0xc3)                       // return 0

	starts["__vdso_time"] = len(code)
	emitWithTable(0, 0x48, 0x8b, 0x05) // rax = the seconds of CLOCK_REALTIME
	emit(0x48, 0x85, 0xff, 0x74, 3)    // unless there is a place for them, skip one
	emit(0x48, 0x89, 0x07, 0xc3)       // store them, and return
	return code, starts
}
