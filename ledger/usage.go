package ledger

// Usage is what an attempt consumed.
type Usage struct {
	// Tokens are those not split into input and output.
	Tokens   int64 `json:"tokens,omitempty"`
	Messages int64 `json:"messages,omitempty"`
	// InputTokens include the cached ones.
	InputTokens      int64 `json:"input_tokens,omitempty"`
	OutputTokens     int64 `json:"output_tokens,omitempty"`
	CacheReadTokens  int64 `json:"cache_read_tokens,omitempty"`
	CacheWriteTokens int64 `json:"cache_write_tokens,omitempty"`
	// CacheWrite1hTokens are those of CacheWriteTokens that are kept for an hour.
	CacheWrite1hTokens int64 `json:"cache_write_1h_tokens,omitempty"`
	// Searches counts the web searches that the provider ran.
	Searches int64 `json:"searches,omitempty"`
}

// TotalTokens counts each token once: cached ones are part of the input.
func (u Usage) TotalTokens() int64 {
	return sum(sum(u.Tokens, u.InputTokens), u.OutputTokens)
}

// Add returns u plus v. A count that would overflow stays at math.MaxInt64.
func (u Usage) Add(v Usage) Usage {
	return Usage{
		Tokens:             sum(u.Tokens, v.Tokens),
		Messages:           sum(u.Messages, v.Messages),
		InputTokens:        sum(u.InputTokens, v.InputTokens),
		OutputTokens:       sum(u.OutputTokens, v.OutputTokens),
		CacheReadTokens:    sum(u.CacheReadTokens, v.CacheReadTokens),
		CacheWriteTokens:   sum(u.CacheWriteTokens, v.CacheWriteTokens),
		CacheWrite1hTokens: sum(u.CacheWrite1hTokens, v.CacheWrite1hTokens),
		Searches:           sum(u.Searches, v.Searches),
	}
}

// Max returns the larger of each count. It merges readings of a cumulative
// counter, which must not be added.
func (u Usage) Max(v Usage) Usage {
	return Usage{
		Tokens:             max(u.Tokens, v.Tokens),
		Messages:           max(u.Messages, v.Messages),
		InputTokens:        max(u.InputTokens, v.InputTokens),
		OutputTokens:       max(u.OutputTokens, v.OutputTokens),
		CacheReadTokens:    max(u.CacheReadTokens, v.CacheReadTokens),
		CacheWriteTokens:   max(u.CacheWriteTokens, v.CacheWriteTokens),
		CacheWrite1hTokens: max(u.CacheWrite1hTokens, v.CacheWrite1hTokens),
		Searches:           max(u.Searches, v.Searches),
	}
}

func (u *Usage) isZero() bool      { return u.union() == 0 }
func (u *Usage) hasNegative() bool { return u.union() < 0 }

// union returns the bitwise OR of the counts, which tests them all in one branch.
func (u *Usage) union() int64 {
	return u.Tokens | u.Messages | u.InputTokens | u.OutputTokens | u.CacheReadTokens | u.CacheWriteTokens |
		u.CacheWrite1hTokens | u.Searches
}

func (u *Usage) overflowed() bool {
	return max(u.TotalTokens(), u.Messages, u.CacheReadTokens, u.CacheWriteTokens, u.CacheWrite1hTokens, u.Searches) == saturated
}
