// Package mounttest gives a test real mounts, on Linux, that no other test or process sees.
package mounttest
