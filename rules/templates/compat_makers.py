"""Protocol classes, as functions that type checkers let take either major's keywords."""

from collections.abc import Callable

from mcp import types

make_tool: Callable[..., types.Tool] = types.Tool
make_tool_annotations: Callable[..., types.ToolAnnotations] = types.ToolAnnotations
make_call_tool_result: Callable[..., types.CallToolResult] = types.CallToolResult
make_image_content: Callable[..., types.ImageContent] = types.ImageContent
make_audio_content: Callable[..., types.AudioContent] = types.AudioContent
make_resource: Callable[..., types.Resource] = types.Resource
make_resource_template: Callable[..., types.ResourceTemplate] = types.ResourceTemplate
make_resource_link: Callable[..., types.ResourceLink] = types.ResourceLink
make_text_resource_contents: Callable[..., types.TextResourceContents] = types.TextResourceContents
make_blob_resource_contents: Callable[..., types.BlobResourceContents] = types.BlobResourceContents
make_list_tools_result: Callable[..., types.ListToolsResult] = types.ListToolsResult
make_list_resources_result: Callable[..., types.ListResourcesResult] = types.ListResourcesResult
make_list_resource_templates_result: Callable[..., types.ListResourceTemplatesResult] = (
    types.ListResourceTemplatesResult
)
make_list_prompts_result: Callable[..., types.ListPromptsResult] = types.ListPromptsResult
make_create_message_result: Callable[..., types.CreateMessageResult] = types.CreateMessageResult
make_initialize_result: Callable[..., types.InitializeResult] = types.InitializeResult
make_completion: Callable[..., types.Completion] = types.Completion
