package usage

import (
	"bytes"

	"github.com/flowbench/flowbench/ledger/meter/internal/scan"
)

// A medium is what a part of a prompt or an answer is made of.
type medium uint8

const (
	document medium = iota // or anything that is not known
	plainText
	image
	audio
	video
)

// hasOwnOutputPrice reports whether an answer in that medium is priced differently from text.
func (m medium) hasOwnOutputPrice() bool { return m == image || m == audio || m == video }

// noteOutputMedium takes a medium in which the model is asked to answer.
var noteOutputMedium = feeIf(func(v value) bool { return mediumOf(v.Text).hasOwnOutputPrice() }, mediaOutput)

// mediaOutput names the fee for an answer that is not text.
const mediaOutput = "image, audio or video output"

// mediumOf reads a MIME type, a block's type or a modality, in any case.
func mediumOf(name []byte) medium {
	for m, prefix := range [...]string{plainText: "text", image: "image", audio: "audio", video: "video"} {
		if prefix != "" && len(name) >= len(prefix) && bytes.EqualFold(name[:len(prefix)], []byte(prefix)) {
			return medium(m)
		}
	}
	return document
}

// addMedia takes something that is embedded in span bytes of the body, or linked by
// them. Only an image has a bound: a short PDF can have many pages.
func (r *Request) addMedia(m medium, span int64) {
	r.textBytes -= span
	r.allowance += mediaAllowance
	r.openInput = r.openInput || m != image
	switch {
	case m == audio || m == video:
		r.needsFee("audio or video input")
	case r.api.noOutput:
		r.needsFee("an embedding of media")
	}
}

// mediaOf is for a path whose string holds or links to one medium. Gateways take any file
// in place of an image, and then its data URL tells.
func mediaOf(m medium) func(*Request, value) {
	return func(r *Request, v value) {
		if v.Kind != scan.String || v.Size == 0 {
			return
		}
		if mimeType, isData := bytes.CutPrefix(v.Text, []byte("data:")); isData {
			r.addMedia(mediumOf(mimeType), v.Span)
		} else {
			r.addMedia(m, v.Span)
		}
	}
}

// A part is the current object of a prompt that names its medium beside its data. The
// name may come last.
type part struct {
	medium   medium
	span     int64
	isLinked bool
}

// partPaths are those of the parts at a path, given their members' own paths.
func partPaths(at string, kinds []string, data, link string) requestPaths {
	paths := requestPaths{
		at:              (*Request).endPart,
		at + "." + data: (*Request).setPartData,
		at + "." + link: (*Request).setPartLink,
	}
	for _, kind := range kinds {
		paths[at+"."+kind] = (*Request).setPartMedium
	}
	return paths
}

func (r *Request) setPartMedium(v value) {
	if m := mediumOf(v.Text); m != document {
		r.part.medium = m
	}
}

func (r *Request) setPartData(v value) {
	if v.Kind == scan.String && v.Size > 0 {
		r.part.span += v.Span
	}
}

func (r *Request) setPartLink(v value) {
	r.setPartData(v)
	r.part.isLinked = r.part.isLinked || isPresent(v)
}

// endPart leaves embedded text among the body's bytes, which bound it.
func (r *Request) endPart(value) {
	if p := r.part; p.span > 0 && (p.isLinked || p.medium != plainText) {
		r.addMedia(p.medium, p.span)
	}
	r.part = part{}
}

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
		at + ".search_types":     feeIf(isOtherSearch, "a search that is not of the public web's text"),
	}
}

// setToolType knows the types in the SDKs' unions of tools. It takes any other for one
// that the provider runs, which is the safe side. The fees are in the vendors' price lists.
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

func isOtherSearch(v value) bool { return isWord(v) && !v.Is("web_search") }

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
	if v.Kind == scan.Object {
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
