package wire

import "github.com/flowbench/flowbench/ledger/meter/internal/jsonscan"

// A tool is the current element of a request's tools, whose members come in any order.
type tool struct {
	kind    toolKind
	fee     string
	maxUses int64
	// Some kinds can run on either side, and another member says which.
	inContainer, onClient bool
}

type toolKind uint8

const (
	ownTool     toolKind = iota // the caller defines it and runs it
	builtInTool                 // the provider defines it, and the caller runs it
	hostedTool                  // the provider runs it, and feeds the results to the model
	searchTool
	fetchTool
	codeTool // Anthropic's
)

// toolPaths are those of a list of tools that each have a type.
func toolPaths(at string) requestPaths {
	return requestPaths{
		at:                       (*Request).endTool,
		at + ".type":             (*Request).setToolType,
		at + ".max_uses":         func(r *Request, v value) { r.tool.maxUses, _ = parseCount(v) },
		at + ".execution":        func(r *Request, v value) { r.tool.onClient = v.Is("client") },
		at + ".environment.type": func(r *Request, v value) { r.tool.inContainer = isContainer(v) },
		at + ".search_types":     (*Request).noteSearchType,
	}
}

// setToolType knows the types in the SDKs' unions of tools. It takes any other for one
// that the provider runs, which is the safe side. The fees are in the makers' price lists.
func (r *Request) setToolType(v value) {
	t := &r.tool
	t.kind = hostedTool
	switch {
	case !isWord(v) || isAny(v, "function", "custom", "namespace"):
		t.kind = ownTool
	case startsWithAny(v, "computer", "browser_toolset", "bash_", "text_editor_", "memory_", "shell", "local_shell", "apply_patch"):
		t.kind = builtInTool
	case startsWithAny(v, "web_search", "google_search", "openrouter:web_search"):
		t.kind = searchTool
	case startsWithAny(v, "web_fetch"):
		t.kind = fetchTool
	case startsWithAny(v, "code_execution_"):
		t.kind = codeTool
	case v.Is("file_search") && r.api.name == interactionsName: // Gemini's costs only its tokens
	case isAny(v, "file_search", "code_interpreter", "image_generation", "google_maps", "retrieval"), startsWithAny(v, "advisor_"):
		t.fee = "the tool " + string(v.Text)
	}
}

// isContainer takes the type of a shell's environment: "container_auto",
// "container_reference" or "local" (openai-go, FunctionShellToolEnvironmentUnion).
func isContainer(v value) bool { return startsWithAny(v, "container") }

func (r *Request) noteSearchType(v value) {
	if isWord(v) && !v.Is("web_search") {
		r.needsFee("a search that is not of the public web's text")
	}
}

func (r *Request) endTool(v value) {
	t := r.tool
	r.tool = tool{}
	r.noteTool(v)
	if t.inContainer {
		t.kind, t.fee = hostedTool, "a hosted shell"
	}
	r.needsFee(t.fee)
	switch {
	case t.kind == ownTool:
	case t.kind == builtInTool || t.onClient:
		r.allowance += builtInAllowance
	case t.kind == searchTool:
		r.offerSearch(t.maxUses)
	default:
		r.unbounded = true
		r.usesWeb = r.usesWeb || t.kind == fetchTool
		r.runsCode = r.runsCode || t.kind == codeTool
	}
}

// noteTool looks for an element, since an empty list adds no prompt.
func (r *Request) noteTool(v value) {
	if v.Kind == jsonscan.Object {
		r.hasTools = true
	}
}

// offerSearch leaves the call unbounded even if its searches are few, since what they find is input.
func (r *Request) offerSearch(most int64) {
	r.searches += max(most, 1)
	r.usesWeb = true
	r.unbounded = true
}

// noteSearch takes a member whose presence offers a web search.
func (r *Request) noteSearch(v value) {
	if isPresent(v) {
		r.offerSearch(1)
	}
}
