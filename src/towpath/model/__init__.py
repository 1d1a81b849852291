"""Frozen data that every layer shares."""

from towpath.model.attempt import Activity, Result, Spec
from towpath.model.errors import UserError, did_you_mean
from towpath.model.record import Record, replace
from towpath.model.settings import Agent, Command, Merge, Settings, Temporal, text_of
from towpath.model.text import count, folded, listed, one_line, plain, spoken, storable
from towpath.model.usage import Usage
from towpath.model.work import TRAILER, Doubt, Objection, Repair, Request, Session, Work, checkpoint_ref
