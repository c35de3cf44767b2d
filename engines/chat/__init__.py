"""Chat: prompt, scheduler, llama.cpp context, reply parser."""
