"""mem0 is a library, so this puts it behind the same line protocol. It runs in mem0's own environment.

python mem0_server.py FOLDER [TEXTS.json]    with a file, it fills the store and ends
"""

import json
import sys
import uuid
from pathlib import Path

from fastembed import TextEmbedding
from fastembed.common.model_description import ModelSource, PoolingType
from mem0 import Memory

MODEL, WIDTH = "Xenova/all-MiniLM-L6-v2", 384


def open_memory(folder: str) -> Memory:
    TextEmbedding.add_custom_model(MODEL, PoolingType.MEAN, True, ModelSource(hf=MODEL), WIDTH)
    store = {"path": f"{folder}/qdrant", "on_disk": True, "embedding_model_dims": WIDTH}
    return Memory.from_config(
        {
            "embedder": {"provider": "fastembed", "config": {"model": MODEL, "embedding_dims": WIDTH}},
            "vector_store": {"provider": "qdrant", "config": store},
            # With infer=False no language model is ever called.
            "llm": {"provider": "openai", "config": {"api_key": "unused"}},
            "history_db_path": f"{folder}/history.db",
        }
    )


def fill(memory: Memory, texts: list[str]) -> None:
    vectors = [vector.tolist() for vector in memory.embedding_model.dense_model.embed(texts, batch_size=16)]
    payloads = [{"data": text, "user_id": "u"} for text in texts]
    memory.vector_store.insert(vectors=vectors, payloads=payloads, ids=[str(uuid.uuid4()) for _ in texts])


def serve(memory: Memory) -> None:
    for message in map(json.loads, sys.stdin):
        call, answer = message.get("params", {}), None
        if call.get("name") == "add":
            answer = memory.add(call["arguments"]["text"], user_id="u", infer=False)
        elif call.get("name") == "search":
            answer = memory.search(call["arguments"]["query"], filters={"user_id": "u"}, top_k=10)
        if "id" in message:
            print(
                json.dumps({"id": message["id"], "result": {"content": [{"text": json.dumps(answer)}]}}),
                flush=True,
            )


if __name__ == "__main__":
    opened = open_memory(sys.argv[1])
    if sys.argv[2:]:
        fill(opened, json.loads(Path(sys.argv[2]).read_bytes()))
    else:
        serve(opened)
