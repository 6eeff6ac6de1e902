"""What an audit event can say. The values are stored, so they are never renamed."""

from enum import StrEnum


class Outcome(StrEnum):
    SUCCESS = "success"
    FAILURE = "failure"
    """It was tried and went wrong."""
    REFUSED = "refused"
    """This node or its peer said no."""


class Action(StrEnum):
    NODE_START = "node.start"
    NODE_STOP = "node.stop"
    CONFIG_CHANGE = "config.change"
    MODEL_ADD = "model.add"
    MODEL_SWITCH = "model.switch"
    MODEL_CHANGE = "model.change"

    ASSOCIATION_OPEN = "association.open"
    ASSOCIATION_CLOSE = "association.close"
    OBJECT_RECEIVE = "object.receive"
    OBJECT_COMPARE = "object.compare"
    LAB_RECEIVE = "lab.receive"
    IMAGE_ANALYSE = "image.analyse"
    IMAGE_EXPLAIN = "image.explain"
    RESULT_CREATE = "result.create"

    DELIVERY_SEND = "delivery.send"
    DELIVERY_COMMIT = "delivery.commit"
    DELIVERY_PARK = "delivery.park"
    DELIVERY_RETRY = "delivery.retry"
    DESTINATION_ECHO = "destination.echo"

    STUDY_FETCH = "study.fetch"
    STUDY_CONFIRM = "study.confirm"
    STUDY_HOLD = "study.hold"
    STUDY_RELEASE = "study.release"
    STUDY_CLOSE = "study.close"
    STUDY_RESEND = "study.resend"
    STUDY_REPROCESS = "study.reprocess"
    STUDY_DELETE = "study.delete"
    STUDY_SEARCH = "study.search"
    STUDY_VIEW = "study.view"
    STUDY_REVIEW = "study.review"

    USER_LOGIN = "user.login"
    USER_LOGOUT = "user.logout"
    USER_CHANGE = "user.change"
    CONSOLE_ACCESS = "console.access"

    AUDIT_QUERY = "audit.query"
    AUDIT_EXPORT = "audit.export"
    AUDIT_VERIFY = "audit.verify"
    AUDIT_ROTATE = "audit.rotate"
    AUDIT_RESTORE = "audit.restore"
