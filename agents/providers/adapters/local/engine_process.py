"""mistral.rs in a process of its own, since it holds Python's lock for as long as it loads a model.

Run as a script with the model's folder. Each line in is {id, request} or, to stop one, {id}. Each line out has an `id`
and a `piece` or an `error`, or neither at the end. It imports nothing of primer's, and ends when its input does.
"""

import json
import os
import sys
import threading
from typing import Any

LOADING = 0


def main(folder: str) -> None:
    import mistralrs

    # The engine prints to the standard output.
    out, lock, wanted = os.fdopen(os.dup(1), "w"), threading.Lock(), set()
    os.dup2(2, 1)

    def say(number: int, **fields: Any) -> None:
        with lock:
            out.write(json.dumps({"id": number} | fields) + "\n")
            out.flush()

    def generate(number: int, request: dict[str, Any]) -> None:
        try:
            # Leaving this loop drops the stream, which is what stops the engine.
            for piece in runner.send_chat_completion_request(mistralrs.ChatCompletionRequest(**request)):
                if number not in wanted:
                    return
                choice, usage = piece.choices[0], piece.usage
                counts = usage and {"prompt_tokens": usage.prompt_tokens, "completion_tokens": usage.completion_tokens}
                texts = {"text": choice.delta.content or "", "thought": choice.delta.reasoning_content}
                say(number, piece=texts | {"finish": choice.finish_reason, "usage": counts})
            say(number)
        except BaseException as error:  # A Rust panic is not an Exception.
            say(number, error=str(error))

    try:
        # 8-bit weights with 32-bit sums are quick on a CPU, and keep a small model coherent.
        which: Any = mistralrs.Which.Plain(model_id=folder, dtype=mistralrs.ModelDType.F32)
        runner: Any = mistralrs.Runner(which=which, in_situ_quant="Q8_0", token_source="none")
    except BaseException as error:
        say(LOADING, error=str(error))
        return
    say(LOADING)
    for order in map(json.loads, sys.stdin):
        if "request" in order:
            wanted.add(order["id"])
            threading.Thread(target=generate, args=(order["id"], order["request"]), daemon=True).start()
        else:
            wanted.discard(order["id"])


if __name__ == "__main__":
    main(sys.argv[1])
    os._exit(0)
