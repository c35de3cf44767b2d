async def translate(service, request):
    raise NotImplementedError
