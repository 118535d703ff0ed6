package cli

import (
	"net"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestOnlyAHostThatIsAskedForOpensTheServerToTheNetwork(t *testing.T) {
	for _, c := range []struct {
		address, url string
		exposed      bool
	}{
		{DefaultAddress, "http://127.0.0.1:0", false},
		{"8080", "http://127.0.0.1:8080", false},
		{":8080", "http://127.0.0.1:8080", false},
		{"[]:8080", "http://127.0.0.1:8080", false},
		{"[::1]:8080", "http://[::1]:8080", false},
		{"0.0.0.0:8080", "http://127.0.0.1:8080", true},
		{"[::]:8080", "http://127.0.0.1:8080", true},
		{"192.0.2.1:8080", "http://192.0.2.1:8080", true},
	} {
		local, err := resolve(c.address)
		require.NoError(t, err, c.address)
		require.Equal(t, c.url, URL(local), c.address)
		require.Equal(t, c.exposed, Exposed(local), c.address)
	}
}

func TestABadAddressIsToldHowToLook(t *testing.T) {
	for _, address := range []string{"", ":", "localhost", "127.0.0.1", "65536", "-1", ":http", "::1", "http://127.0.0.1:80"} {
		_, err := resolve(address)
		require.ErrorContains(t, err, "give PORT or HOST:PORT", address)
	}
}

func TestAPortInUseIsNamed(t *testing.T) {
	first, err := Listen(":0")
	require.NoError(t, err)
	defer first.Close()
	require.False(t, Exposed(first.Addr()))

	_, port, err := net.SplitHostPort(first.Addr().String())
	require.NoError(t, err)
	_, err = Listen(port)
	require.ErrorContains(t, err, "127.0.0.1:"+port+" is in use")
}
