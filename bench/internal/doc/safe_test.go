package doc

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestWordsAndEmojiAreShownAsTheyAre(t *testing.T) {
	for _, name := range []string{
		"برنامه\u200cنویس",
		"ශ්\u200dරී",
		"👩\u200d💻",
		"🏳\ufe0f\u200d🌈",
		"🏴\U000e0067\U000e0062\U000e0073\U000e0063\U000e0074\U000e007f",
	} {
		require.Equal(t, name, Safe(name))
		require.Equal(t, `"`+name+`"`, Message(strconv.Quote(name)))
	}
}

func TestControlAndDirectionCharactersAreSpelledOut(t *testing.T) {
	for text, want := range map[string]string{
		"a\nb\t\x1b[31m\u009b":     `a\nb\t\x1b[31m\u009b`,
		"\u202egnp\u202c":          `\u202egnp\u202c`,
		"\u2066a\u2069\u200f":      `\u2066a\u2069\u200f`,
		"a\u200b\u2028\ufeff":      `a\u200b\u2028\ufeff`,
		"no flag\U000e0067":        `no flag\U000e0067`,
		"not UTF-8 \x9b, but '\"'": `not UTF-8 \x9b, but '"'`,
	} {
		require.Equal(t, want, Safe(text))
		require.Equal(t, strconv.Quote(text), Message(strconv.Quote(text)))
	}
}
