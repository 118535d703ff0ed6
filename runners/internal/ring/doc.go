// Package ring is as much of Linux's io_uring as sending to and receiving from a
// fixed set of sockets takes. The layouts are those of <linux/io_uring.h>.
package ring
