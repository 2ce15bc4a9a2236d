"""Creation of onnxruntime sessions."""

from __future__ import annotations

from ..base.packages import convert_import_errors

with convert_import_errors():
    import onnxruntime


def create_onnx_session(
    model: bytes, threads: int | None, use_memory_arena: bool = True
) -> onnxruntime.InferenceSession:
    """Create a CPU inference session whose threads do not spin while idle.

    Parameters
    ----------
    model : bytes
        A serialised ONNX model.
    threads : int or None
        Threads for each operator. None uses every core.
    use_memory_arena : bool
        Whether the session retains its working memory between runs.
    """
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads or 0
    options.enable_cpu_mem_arena = use_memory_arena
    options.log_severity_level = 4  # failures raise exceptions, so they need not be logged too
    options.enable_mem_pattern = False  # it would retain one buffer for each input shape
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.add_session_config_entry("session.load_model_format", "ONNX")
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
