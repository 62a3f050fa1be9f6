"""What a server's tool returned, as a model can take it."""

import base64
import json
from contextlib import suppress

from mcp import types

from openclaw import Image, Text, ToolError
from openclaw_commons.pictures import as_image


def blocks_of(result: types.CallToolResult) -> list[Text | Image]:
    blocks = [_block(each) for each in result.content]
    if result.structured_content is not None and not any(isinstance(b, Text) for b in blocks):
        blocks.append(Text(text=json.dumps(result.structured_content, ensure_ascii=False)))
    # As one text, since the limit on a result's size holds for each block.
    texts = [each.text for each in blocks if isinstance(each, Text)]
    images = [each for each in blocks if isinstance(each, Image)]
    if result.is_error:
        raise ToolError("\n".join(texts) or "The tool failed, and did not say why.")
    words = [Text(text="\n".join(texts))] if texts or not images else []
    return [*words, *images]


def _block(content: types.ContentBlock) -> Text | Image:
    match content:
        case types.TextContent():
            return Text(text=content.text)
        case types.ImageContent() | types.AudioContent():
            return _binary(content.data, content.mime_type)
        case types.ResourceLink():
            return Text(text=f"[{content.name}]({content.uri})")
    resource = content.resource
    if isinstance(resource, types.TextResourceContents):
        return Text(text=f"[{resource.uri}]\n{resource.text}")
    return _binary(resource.blob, resource.mime_type)


def _binary(data: str, stated: str | None) -> Text | Image:
    with suppress(ValueError):
        if image := as_image(base64.b64decode(data)):
            return image
    return Text(text=f"[{len(data) * 3 // 4} bytes of {stated or 'data'} cannot be shown.]")
