async def recognise(service, request):
    raise NotImplementedError
