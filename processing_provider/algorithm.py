"""The base class of the algorithms. What only a run needs is imported when one starts."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, ClassVar

from qgis.core import (
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingFeedback,
)

from ..core.base.errors import FileAccessError, RunCancelledError, TerraSiftError
from ..core.base.packages import convert_import_errors
from ..core.base.parameters import Numeric, OutputValue, Specification
from ..core.i18n import tr
from .definitions import define_output, define_parameter
from .dependencies import environment, requirements
from .layer_loading import group_when_loaded, load_on_completion, style_when_loaded
from .presentation import ToolboxEntry
from .styling import Style, make_class_map_style

if TYPE_CHECKING:
    from ..core.base.feedback import Feedback
    from ..core.requests.messages import CoreSession
    from .parameter_values import ParameterValues

VariantMap = dict[str, Any]  # QGIS's parameter values or results, by id

# An algorithm that runs a neural network adds onnxruntime, so that the others work without it.
CORE_MODULES = tuple(package.module for package in requirements.ESSENTIAL if package.module != "onnxruntime")


class Algorithm(ToolboxEntry, QgsProcessingAlgorithm):
    """An algorithm that runs the workflow of its specification.

    A subclass defines `specification`, `displayName` and `shortHelpString`. Its module's name is the algorithm's
    id, and its package's name is the id of the toolbox group.

    Attributes
    ----------
    required_modules : tuple of str
        The Python modules that must be installed.
    keywords : tuple of str
        Further terms by which the toolbox's search finds the algorithm.
    stored_styles : mapping
        By sink id, a style that is saved with the sink's file.
    user_fields : mapping
        By sink id, a field that users fill in. A layer that has values in it is never replaced.
    """

    specification: ClassVar[Specification]
    required_modules: ClassVar[tuple[str, ...]] = CORE_MODULES
    keywords: ClassVar[tuple[str, ...]] = ()
    stored_styles: ClassVar[dict[str, Style]] = {}
    user_fields: ClassVar[dict[str, str]] = {}

    def name(self) -> str:
        return type(self).__module__.split(".")[-1]

    def groupId(self) -> str:
        return type(self).__module__.split(".")[-2]

    def tags(self) -> list[str]:
        return list(self.keywords)

    def createInstance(self) -> Algorithm:
        return type(self)()

    def initAlgorithm(self, config: VariantMap | None = None) -> None:
        for entry in self.specification.entries:
            if isinstance(entry, OutputValue):
                self.addOutput(define_output(entry))
            else:
                self.addParameter(define_parameter(entry))

    def checkParameterValues(self, parameters: VariantMap, context: QgsProcessingContext) -> tuple[bool, str]:
        rejected = [
            definition
            for definition in self.parameterDefinitions()
            if not definition.checkValueIsAcceptable(parameters.get(definition.name()), context)
        ]
        # QGIS reports a raster that it cannot display as "not found". Core reads it, or gives the true cause.
        are_raster_paths = [
            definition.type() in ("raster", "multilayer")
            and isinstance(parameters.get(definition.name()), (str, list))
            for definition in rejected
        ]
        if not (rejected and all(are_raster_paths)):
            is_valid, message = super().checkParameterValues(parameters, context)
            if not is_valid:
                return False, message
        return self._check_ranges(parameters)

    def _check_ranges(self, parameters: VariantMap) -> tuple[bool, str]:
        """Reject a number between 0 and the minimum, which a spin box that accepts 0 cannot exclude."""
        for parameter in self.specification.parameters.values():
            if isinstance(parameter, Numeric) and parameter.zero_is_unset:
                try:
                    value = float(parameters.get(parameter.id, 0))
                    parameter.validate(int(value) if value.is_integer() else value)
                except (TypeError, ValueError):  # empty, or an expression; it is checked when it is read
                    continue
                except TerraSiftError as error:
                    return False, str(error)
        return True, ""

    def processAlgorithm(
        self, parameters: VariantMap, context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> VariantMap:
        from .parameter_values import ParameterValues

        try:
            self._check_packages()
            earlier_layers = set(context.layersToLoadOnCompletion())
            values = ParameterValues(self, parameters, context)
            with convert_import_errors():
                self._results = self.compute_results(values, adapt_feedback(feedback))
            self._layer_uris = set(context.layersToLoadOnCompletion()) - earlier_layers
            return self._results
        except RunCancelledError:
            raise QgsProcessingException(tr("Cancelled; no output was written.")) from None
        except TerraSiftError as error:
            raise QgsProcessingException(str(error)) from None
        except OSError as error:  # from a file that QGIS reads or writes; core converts its own
            raise QgsProcessingException(str(FileAccessError(error))) from None

    def postProcessAlgorithm(
        self, context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> VariantMap:
        styles = {self._results.get(name): style for name, style in self.get_styles(self._results).items()}
        for uri in self._layer_uris:
            style_when_loaded(context, uri, styles.get(uri))
        group_when_loaded(context, self, self._results, self._layer_uris)
        return self._results

    def compute_results(self, values: ParameterValues, feedback: Feedback) -> VariantMap:
        """Call `execute` in a run, write the sinks and the workbook, commit, and return the results.

        An algorithm that does not use core overrides this.
        """
        from ..core.requests.messages import RegisterInputs, StartRun
        from .provenance import format_command, format_settings
        from .report_metadata import read_report_metadata
        from .run_session import open_run_session
        from .sinks import SinkWriter
        from .workbook import stage_workbook, write_workbook

        start_request = StartRun(
            values.read_if_declared("SCHEDULER"),
            format_settings(values),
            format_command(values),
            **read_report_metadata(values),
        )
        with open_run_session(feedback, start_request) as session:
            sink_writer = SinkWriter(values, session, feedback)
            workbook_path = stage_workbook(values, session)
            outputs = self.execute(values, session, feedback)
            if workbook_path:
                write_workbook(workbook_path, values, session)
            session.send(RegisterInputs(values.input_files))
            return {**values.destinations, **sink_writer.write_all(outputs)}

    def execute(self, values: ParameterValues, session: CoreSession, feedback: Feedback) -> VariantMap:
        """Run the workflow, and return its outputs by id, with a table or polygons for each sink."""
        from ..core.requests.messages import RegisterInputs, RunWorkflow

        arguments = [
            (parameter.argument, self.read_argument(parameter.id, values))
            for parameter in self.specification.parameters.values()
            if parameter.argument
        ]
        session.send(RegisterInputs(values.input_files))
        response = session.send(RunWorkflow(str(self.specification.workflow), arguments))
        for path in response.layer_paths:
            load_on_completion(values.context, path)
        if response.main_layer_path:
            load_on_completion(values.context, response.main_layer_path, is_main=True)
        return response.outputs

    def read_argument(self, parameter_id: str, values: ParameterValues) -> object:
        """Return the value that the workflow receives for a parameter."""
        return values.read(parameter_id)

    def get_styles(self, results: VariantMap) -> dict[str, Style]:
        """Return, by output id, what to apply to a loaded layer after its stored style."""
        return {"POLYGONS": make_class_map_style(results.get("OUTPUT", ""))}

    def _check_packages(self) -> None:
        required = [
            package for package in requirements.ALL_PACKAGES if package.module in self.required_modules
        ]
        if missing := environment.find_unsatisfied_packages(required):
            raise TerraSiftError(
                tr(
                    "Python packages are missing or too old ({names}); install them with TerraSift's Check set-up "
                    "(terrasift:checksetup).",
                    names=requirements.format_names(missing),
                )
            )


def adapt_feedback(feedback: QgsProcessingFeedback) -> Feedback:
    """Return a `Feedback` that reports to QGIS, and whose progress never decreases."""
    from ..core.base.feedback import Feedback  # imports logging, which start-up does not need

    current_step = ""

    def set_progress(fraction: float) -> None:
        feedback.setProgress(max(feedback.progress(), 100 * fraction))

    def set_step(name: str) -> None:
        nonlocal current_step
        if name != current_step:
            current_step = name
            feedback.setProgressText(name)

    feedback.setProgress(0)
    return Feedback(
        info=feedback.pushInfo,
        warn=feedback.pushWarning,
        on_progress=set_progress,
        is_cancelled=feedback.isCanceled,
        on_step=set_step,
    )
