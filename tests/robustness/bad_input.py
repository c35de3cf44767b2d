"""Requests that are small on the wire, or within its limits, and could cost far more than their size."""

import base64
import json
import struct
import zlib

from PIL import Image

from scripts.quality.ocr_pages import encode

MEBIBYTE = 2**20
CHAT, OCR, SPEECH = "/v1/chat/completions", "/v1/ocr", "/v1/audio/transcriptions"
ASK = {"model": "my/local", "messages": [{"role": "user", "content": "Hello"}], "max_tokens": 1}
FORM_HEADERS = {"Content-Type": "multipart/form-data; boundary=edge"}


def with_raw(fields, raw):
    """JSON in which the string "RAW" is replaced by what no encoder would write."""
    return json.dumps(fields).encode().replace(b'"RAW"', raw)


def repeated(item, mebibytes):
    """An array that fills a body of nearly that size."""
    return b"[" + (item + b",") * ((int(mebibytes * MEBIBYTE) - 1024) // (len(item) + 1)) + item + b"]"


def with_schema(schema):
    return ASK | {"response_format": {"type": "json_schema", "json_schema": {"schema": schema}}}


def with_tools(*schemas):
    tools = [
        {"type": "function", "function": {"name": f"f{n}", "parameters": s}} for n, s in enumerate(schemas)
    ]
    return ASK | {"tools": tools}


def doubling(keyword, levels=40):
    """Each definition names the next one twice."""
    steps = {f"d{n}": {keyword: [{"$ref": f"#/$defs/d{n + 1}"}] * 2} for n in range(levels)}
    return {
        "$ref": "#/$defs/d0",
        "$defs": steps | {f"d{levels}": {"anyOf": [{"type": "string"}, {"minLength": 1}]}},
    }


def as_image(file):
    return {"image_base64": base64.b64encode(file).decode()}


def as_audio(file):
    return {"audio_base64": base64.b64encode(file).decode()}


def deflated(block, times, window=zlib.MAX_WBITS):
    """`block * times`, compressed without ever being held. It lacks the closing checksum."""
    packer = zlib.compressobj(9, wbits=window)
    first, later = (packer.compress(block) + packer.flush(zlib.Z_FULL_FLUSH) for _ in range(2))
    return first + later * (times - 1)


def png(side, **chunks):
    """A black square."""
    header = struct.pack(">IIBBBBB", side, side, 8, 0, 0, 0, 0)
    parts = {"IHDR": header, **chunks, "IDAT": deflated(bytes(side + 1), side), "IEND": b""}
    named = (name.encode() + data for name, data in parts.items())
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in named
    )


def animation(frames):
    dots = [Image.new("L", (8, 8), number % 256) for number in range(frames)]
    return encode(dots[0], "GIF", save_all=True, append_images=dots[1:])


def stream_object(data, entries=b""):
    return b"<<%s/Length %d>>stream\n%s\nendstream" % (entries, len(data), data)


def pdf(content, *objects, resources=b""):
    """One page. `content` is object 4, and `objects` follow it."""
    page = b"<</Type/Page/Parent 2 0 R/MediaBox[0 0 200 200]/Contents 4 0 R/Resources<<%s>>>>" % resources
    everything = (
        b"<</Type/Catalog/Pages 2 0 R>>",
        b"<</Type/Pages/Kids[3 0 R]/Count 1>>",
        page,
        content,
        *objects,
    )
    numbered = (b"%d 0 obj\n%s\nendobj\n" % each for each in enumerate(everything, 1))
    return b"%PDF-1.4\n" + b"".join(numbered) + b"trailer<</Root 1 0 R>>\n%%EOF"


def pdf_that_inflates(instruction, mebibytes):
    block = instruction * (MEBIBYTE // len(instruction))
    return pdf(stream_object(deflated(block, mebibytes), b"/Filter/FlateDecode"))


def pdf_with_image(side):
    entries = b"/Subtype/Image/Width %d/Height %d/ColorSpace/DeviceGray/BitsPerComponent 8/Filter/FlateDecode"
    image = stream_object(deflated(bytes(side), side), entries % (side, side))
    return pdf(stream_object(b"200 0 0 200 0 0 cm/X Do"), image, resources=b"/XObject<</X 5 0 R>>")


def hours_of_mp3(hours):
    """Silent MPEG-2.5 frames of 72 bytes and 72 ms."""
    return (b"\xff\xe3\x18\xc4" + bytes(68)) * round(hours * 3600 / 0.072)


def png_with_comment(mebibytes):
    return png(8, zTXt=b"Comment\0\0" + deflated(bytes(MEBIBYTE), mebibytes))


def form(file, name="a.mp3", **fields):
    parts = [b'name="%s"\r\n\r\n%s' % (key.encode(), value) for key, value in fields.items()]
    parts.append(b'name="file"; filename="%s"\r\n\r\n%s' % (name.encode(), file))
    return (
        b"".join(b"--edge\r\nContent-Disposition: form-data; %s\r\n" % part for part in parts) + b"--edge--"
    )
