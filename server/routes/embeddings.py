async def embed(service, request):
    raise NotImplementedError
