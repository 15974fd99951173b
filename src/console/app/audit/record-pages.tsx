import { Empty, Heading, Panel } from '../parts.tsx';
import { linkTo, type Params } from '../route.ts';
import { Export } from './export.tsx';
import { RecordList } from './record-list.tsx';

const seqIn = ({ seq = '' }: Params) => (/^\d{1,15}$/.test(seq) ? Number(seq) : undefined);

const BackLink = () => (
  <a class="back" href={linkTo('audit')}>
    All records
  </a>
);

export function ConversationPage({ params }: { params: Params }) {
  const filter = { conversationId: params.id ?? '', tenant: params.tenant };
  return (
    <div class="stack">
      <BackLink />
      <Heading
        title="Conversation"
        lead={
          <>
            <code>{params.id}</code>
            {params.tenant && ` for ${params.tenant}`}
          </>
        }
      />
      <Panel title="Timeline" aside={<Export filter={() => filter} />}>
        <RecordList filter={filter} sought={seqIn(params)} timeline>
          <Empty title="No record of this conversation">It has made no call yet, or the id is mistyped.</Empty>
        </RecordList>
      </Panel>
    </div>
  );
}

/** One record, among those before and after it. */
export function RecordPage({ params }: { params: Params }) {
  const seq = seqIn(params) ?? 0;
  return (
    <div class="stack">
      <BackLink />
      <Heading title={`Record ${seq}`} lead="With the records around it, newest first. Times are in UTC." />
      <Panel title="Records">
        <RecordList filter={{}} sought={seq}>
          <Empty title="There is no such record">Nothing is on the record.</Empty>
        </RecordList>
      </Panel>
    </div>
  );
}
