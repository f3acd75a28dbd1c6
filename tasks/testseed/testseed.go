// Package testseed seeds random tests reproducibly. Only tests import it.
package testseed

import (
	"math/rand/v2"
	"os"
	"strconv"
	"testing"
)

// variable is the environment variable that holds the seed of a run to repeat.
const variable = "CORTEX_TEST_SEED"

// NewRand returns a generator seeded from $CORTEX_TEST_SEED, or at random if that is
// unset. It logs the seed if t fails.
func NewRand(t testing.TB) *rand.Rand {
	t.Helper()
	seed := rand.Uint64()
	if text := os.Getenv(variable); text != "" {
		var err error
		seed, err = strconv.ParseUint(text, 10, 64)
		if err != nil {
			t.Fatalf("%s=%q is not an unsigned integer", variable, text)
		}
	}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("repeat this run with %s=%d", variable, seed)
		}
	})
	return rand.New(rand.NewPCG(seed, 0))
}
