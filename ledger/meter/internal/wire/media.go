package wire

import (
	"bytes"

	"github.com/flowbench/flowbench/ledger/meter/internal/jsonscan"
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

// pricedApartAsOutput reports whether an answer in that medium costs other than text does.
func (m medium) pricedApartAsOutput() bool { return m == image || m == audio || m == video }

// mediaOutput names the fee for such an answer.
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

// holds is for a path whose string is, or points at, one medium. Gateways take any file
// in place of an image, and then its data URL tells.
func holds(m medium) func(*Request, value) {
	return func(r *Request, v value) {
		if v.Kind != jsonscan.String || v.Size == 0 {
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
	if v.Kind == jsonscan.String && v.Size > 0 {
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

// noteOutputMedium takes a medium in which the model is asked to answer.
func (r *Request) noteOutputMedium(v value) {
	if mediumOf(v.Text).pricedApartAsOutput() {
		r.needsFee(mediaOutput)
	}
}
