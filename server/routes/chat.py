async def complete(service, request):
    raise NotImplementedError
