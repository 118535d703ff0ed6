package wire

import (
	"cmp"

	"github.com/flowbench/flowbench/ledger"
	"github.com/flowbench/flowbench/ledger/meter/internal/jsonscan"
)

// Embeddings are never streamed. Their usage comes last, after megabytes of numbers.
var openAIEmbeddings = &api{
	name:     "openai.embeddings",
	noOutput: true,
	usage:    embeddingUsage,
	quota:    usageQuota,
	request:  jsonscan.NewSchema(anyRequest, requestPaths{"model": (*Request).setModel}),
	reply:    jsonscan.NewSchema(anyReply, errorPaths, usagePaths("usage"), replyPaths{"model": (*Reply).setModel}),
}

// geminiEmbeddings covers :embedContent, :batchEmbedContents and Vertex's :predict, which
// gives a count with each embedding in place of a usage (genai, Models.embedContent).
var geminiEmbeddings = &api{
	name:     "gemini.embeddings",
	noOutput: true,
	usage:    embeddingUsage,
	quota:    geminiQuota,
	request:  jsonscan.NewSchema(anyRequest, geminiPartPaths("content.parts"), geminiPartPaths("requests.content.parts")),
	reply: jsonscan.NewSchema(anyReply, errorPaths, geminiUsagePaths, replyPaths{
		"predictions.embeddings.statistics.token_count": (*Reply).addEmbedded,
	}),
}

// embeddingUsage allows for servers that give only one of the counts.
func embeddingUsage(c *counts) ledger.Usage {
	return ledger.Usage{InputTokens: cmp.Or(max(c[promptCount], c[totalCount]), c[inputCount])}
}

func (r *Reply) addEmbedded(v value) {
	r.counts[inputCount] += r.count(v)
	r.reported = true
}
