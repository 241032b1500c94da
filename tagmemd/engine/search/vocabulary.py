"""What the search knows about English and Chinese words."""

# Forms that a stemmer cannot trace. Those that are also common words of their own (left, saw, bit) stay out.
_FORMS = """
    become:became begin:began,begun break:broke,broken bring:brought build:built buy:bought catch:caught
    child:children,kid,kids choose:chose,chosen come:came deal:dealt draw:drew,drawn drink:drank,drunk
    drive:drove,driven eat:ate,eaten fall:fell,fallen feed:fed feel:felt fight:fought find:found fly:flew,flown
    foot:feet forbid:forbade,forbidden forget:forgot,forgotten freeze:froze,frozen get:got,gotten give:gave,given
    go:went,gone,goes grow:grew,grown hang:hung hear:heard hide:hid,hidden hold:held index:indices keep:kept
    know:knew,known lead:led learn:learnt lose:lost make:made man:men mean:meant meet:met mouse:mice
    override:overrode,overridden overwrite:overwrote,overwritten pay:paid person:people rebuild:rebuilt
    rewrite:rewrote,rewritten ride:rode,ridden run:ran say:said see:seen seek:sought sell:sold send:sent
    shoot:shot show:shown sing:sang,sung sit:sat sleep:slept speak:spoke,spoken spend:spent stand:stood
    steal:stole,stolen stick:stuck swim:swam take:took,taken teach:taught tell:told think:thought
    throw:threw,thrown tooth:teeth understand:understood wake:woke wear:wore,worn win:won woman:women
    write:wrote,written
"""
IRREGULAR = {
    form: base for base, forms in (item.split(":") for item in _FORMS.split()) for form in forms.split(",")
}


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Words that shape a question and say nothing of its subject. They are indexed, and left out of queries.
FUNCTION_WORDS = _words("""
    a about after again all also am an and any are as at be because been before being between both but by can
    could did do does doing during each for from had has have having he her here hers him his how i if in into
    is it its itself just me might more most must my no nor not of off on once only or other our ours out over
    own please same shall she should so some such than that the their theirs them then there these they this
    those through to too under until up us very was we were what when where whether which while who whom whose
    why will with would you your yours
""")
FUNCTION_CHARACTERS = frozenset("的了吗呢吧啊呀嘛么是在和与或及我你他她它们这那哪个些把被就都也还着得请啥")
QUESTION_PHRASES = _words("""
    为什么 什么样 什么时候 什么 怎么办 怎么样 怎么 怎样 如何 哪里 哪儿 哪些 哪个 多少 是不是 是否 有没有 能不能 可不可以
    要不要 请问 帮我 一下 我们 你们 咱们 这个 那个 应该 来着
""")

# What people say to an agent whatever the subject. A message of nothing else asks for no memory.
SMALL_TALK = _words("""
    afternoon ahead alright awesome bye carry continue cool done evening excellent fine good goodbye great haha
    hello hey hi hmm lgtm lol lot morning much nice night now oh ok okay perfect pls proceed really right sorry
    sounds sure thank thanks thx today well wow yeah yep yes
""")
SMALL_TALK_PHRASES = _words("""
    你好 您好 早上好 下午好 晚上好 早安 晚安 再见 谢谢 多谢 感谢 辛苦 麻烦 好的 好吧 好了 很好 不错 没错 对的 是的 可以 没问题
    继续 接着 下一步 收到 明白 知道 了解 哈哈 嗯 哦 在吗 稍等 等等 算了 抱歉 就这样 试试 看看 今天 现在 然后 一个 一些 一点
""")
# Too common in any subject for a match on them to mean much. English ones are stems.
VAGUE_WORDS = _words("""
    add ani anoth anyth ask back best better big call chang check come day differ end even everi everyth explain
    feel find first get give go got help keep kind know last let like littl long look make mani mean need never
    new next old one part peopl put say see seem set short show someth start still take talk tell thing think
    time tri two type use want way week without work write year
    一下 一直 一起 一样 上面 下面 不会 不是 不能 不要 不用 东西 为了 事情 之前 之后 今年 以前 以后 但是 使用 其他 出来 可能 告诉
    喜欢 因为 地方 如果 完成 已经 开始 想要 所以 所有 推荐 方法 时候 时间 明天 昨天 最后 最近 有点 比较 没有 直接 自己 觉得 解释
    还是 进行 这样 这里 重新 问题 需要 非常
""")
