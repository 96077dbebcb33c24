"""HTML as mail clients render it.

Clients differ, so a document is rendered three ways. USUAL is a desktop client that follows every
rule we can evaluate. MOST adds whatever some client may show, so that no text escapes the filter.
LEAST takes away whatever some client may hide, so that no such text helps a message.

`builder` parses, and `recorder` notes each piece of text with a mask of the renderings that show
it. That mask comes from the cascade in `look`. `text` then joins the pieces of each rendering.
"""
