async def transcribe(service, request):
    raise NotImplementedError


translate = transcribe
